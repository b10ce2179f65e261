---
railyard_model: HuggingFaceTB/SmolLM2-135M-Instruct
railyard_engine: transformers
# The virtual environment that Ansible runs from, where `make demo` also installs the engine.
railyard_venv: "{{ ansible_playbook_python | dirname | dirname }}"
