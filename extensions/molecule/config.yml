---
# What every scenario shares. A scenario runs against the lab that is up, with inventories/lab
# and then its own inventory.yml. `make test-lab` provides the lab.
prerun: false

ansible:
  cfg:
    defaults:
      host_key_checking: true
      callback_result_format: yaml
      display_skipped_hosts: false
    ssh_connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/inventories/lab
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
        - --extra-vars=railyard_results_dir=${MOLECULE_PROJECT_DIRECTORY}/results/molecule/${MOLECULE_SCENARIO_NAME}
  playbooks:
    cleanup: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/teardown.yml

scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
    - cleanup

verifier:
  name: testinfra
  options:
    ansible-inventory: ${MOLECULE_PROJECT_DIRECTORY}/inventories/lab
    hosts: railyard
    durations: "5"
