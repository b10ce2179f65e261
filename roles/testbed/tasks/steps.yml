---
- name: Remove a container that is to be replaced
  railyard.cluster.step:
    name: testbed.build.retire

- name: Compare the tree
  railyard.cluster.step:
    name: testbed.build.compare

- name: Send what differs
  railyard.cluster.step:
    name: testbed.build.ship

- name: Start the container
  railyard.cluster.step:
    name: testbed.build.start

- name: Start the setup script
  railyard.cluster.step:
    name: testbed.setup.start

- name: Wait for the setup script
  railyard.cluster.step:
    name: testbed.setup.wait

- name: Make SSH keys in the containers
  railyard.cluster.step:
    name: testbed.ssh.make_keys

- name: Start SSH between the containers
  railyard.cluster.step:
    name: testbed.ssh.serve

- name: Log in from each container to the next
  railyard.cluster.step:
    name: testbed.ssh.prove

- name: List the tests
  railyard.cluster.step:
    name: testbed.suite.list
  register: testbed_listed

- name: Run the tests
  ansible.builtin.include_tasks: test.yml
  loop: "{{ range(testbed_listed.proceed | default(0) | int) | list }}"
  loop_control:
    loop_var: testbed_turn

- name: Judge the tests
  railyard.cluster.step:
    name: testbed.suite.conclude
