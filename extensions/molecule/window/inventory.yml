---
# One arm across two nodes and one on the head, in containers, as a user who is in the docker group and has no sudo.
railyard:
  vars:
    ansible_user: plain
    lab_files: /var/tmp/window-scenario
    railyard_name: window
    railyard_venv: ""
    railyard_model: "{{ lab_files }}/model"
    railyard_window_duration: 1h
    railyard_window_arms:
      - name: pair
        nodes: [node1, node2]
        image: "{{ lab_image }}"
        container_mounts: ["{{ lab_files }}:/scenario:ro"]
        engine: custom
        command: [python3, /scenario/rank.py, "--port={port}", "--model={served_name}"]
        port: 8300
        stop_grace: 2s
        require: ["rank 1 joined"]
        tasks:
          - kind: accuracy
            file: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/sums.csv"
            gates: [{metric: accuracy, floor: 1}]
      - name: boxed  # its model is a snapshot of links, and only its image has a load client
        model: HuggingFaceTB/SmolLM2-135M-Instruct
        image: "{{ lab_image }}"
        container_mounts: "{{ lab_venv_mounts + [lab_files ~ ':/scenario:ro'] }}"
        engine: custom
        command: [python3, /scenario/openai_server.py, "--port={port}", "--model={served_name}"]
        port: 8300
        stop_grace: 2s
        tasks:
          - {kind: load, concurrency: 1, requests: 2, input_tokens: 16, output_tokens: 4}
