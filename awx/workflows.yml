---
controller_workflows:
  - name: Railyard site
    description: Doctor, deploy and bench. If deploy or bench fails, the deployment is torn down.
    organization: "{{ awx_organization }}"
    survey_enabled: true
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: railyard_baseline
          question_name: Baseline
          question_description: A run's id, or "latest".
          type: text
          required: false
    workflow_nodes:
      # The doctor changes nothing, so its failure is no reason to remove what is being served.
      - identifier: doctor
        unified_job_template:
          name: Railyard doctor
          type: job_template
          organization: &organization {name: "{{ awx_organization }}"}
        related:
          success_nodes: [{identifier: deploy}]
      - identifier: deploy
        unified_job_template: {name: Railyard deploy, type: job_template, organization: *organization}
        related:
          success_nodes: [{identifier: bench}]
          failure_nodes: [{identifier: teardown}]
      - identifier: bench
        unified_job_template: {name: Railyard bench, type: job_template, organization: *organization}
        related:
          failure_nodes: [{identifier: teardown}]
      - identifier: teardown
        unified_job_template: {name: Railyard teardown, type: job_template, organization: *organization}
        related:
          success_nodes: [{identifier: nothing-is-served}]
      # AWX calls a workflow successful once its failures are handled. This job fails, and so the workflow does.
      - identifier: nothing-is-served
        unified_job_template: {name: Railyard status, type: job_template, organization: *organization}
