---
- name: Probe the links
  ansible.builtin.import_role: {name: railyard.cluster.doctor, tasks_from: steps}

- name: Put the image in place
  ansible.builtin.import_role: {name: railyard.cluster.image, tasks_from: steps}

- name: Put the weights in place
  ansible.builtin.import_role: {name: railyard.cluster.weights, tasks_from: steps}

- name: Stop the ranks that change
  railyard.cluster.step:
    name: serve.launch.stop

- name: Test the fabric briefly
  ansible.builtin.import_role: {name: railyard.cluster.fabric, tasks_from: short}

- name: Drop the weights from the page cache of unified memory
  railyard.cluster.step:
    name: weights.memory.evict

- name: Start the ranks
  railyard.cluster.step:
    name: serve.launch.start

- name: Wait for the first completion
  railyard.cluster.step:
    name: serve.launch.wait

- name: Read the traffic counters
  railyard.cluster.step:
    name: serve.proof.before

- name: Examine every rank
  railyard.cluster.step:
    name: serve.health.after_change

- name: Prove the transport
  railyard.cluster.step:
    name: serve.proof.after

- name: Keep this deployment as the one to go back to
  railyard.cluster.step:
    name: serve.launch.keep

- name: Stop the ranks of a change that failed
  railyard.cluster.step:
    name: serve.rollback.abort

- name: Drop its weights from the page cache of unified memory
  railyard.cluster.step:
    name: serve.rollback.evict

- name: Start the last deployment that was ready
  railyard.cluster.step:
    name: serve.rollback.restore

- name: Wait for it to answer
  railyard.cluster.step:
    name: serve.rollback.wait
