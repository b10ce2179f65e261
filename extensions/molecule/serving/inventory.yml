---
railyard:
  vars:
    railyard_engine: custom
    railyard_command: python3 /var/tmp/three_ranks.py
    railyard_weights_method: copy
    railyard_env: {OMP_NUM_THREADS: 1}
    railyard_start_timeout: 300
    railyard_stop_timeout: 2
