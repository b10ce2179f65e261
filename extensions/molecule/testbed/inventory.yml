---
railyard:
  vars:
    railyard_name: ci
    railyard_image: "{{ lab_image }}"
    railyard_testbed_source: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/project"
    railyard_testbed_ssh: true
    railyard_testbed_setup: |
      mkdir -p build
      echo "set up on $RAILYARD_NODE" >>build/setups
    railyard_testbed_tests:
      - name: mpirun
        nodes: head
        timeout: 120
        # A file that only the container's root can read, as a real test leaves them.
        script: |
          umask 077
          mpirun --hostfile "$RAILYARD_HOSTFILE" -np "$NNODES" /usr/bin/python3 all_reduce.py
        artifacts: [build/*.json]
