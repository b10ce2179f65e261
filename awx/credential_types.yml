---
controller_credential_types:
  - name: Railyard secrets
    description: The Hugging Face token, and the key of the model's API
    kind: cloud
    inputs:
      fields:
        - {id: hf_token, label: Hugging Face token, type: string, secret: true}
        - {id: api_key, label: API key, type: string, secret: true, help_text: At least 8 characters.}
    injectors:
      # AWX fills these in, so Ansible must not.
      extra_vars:
        railyard_hf_token: !unsafe "{{ hf_token }}"
        railyard_api_key: !unsafe "{{ api_key }}"
