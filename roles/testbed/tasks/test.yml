---
- name: Start a test
  railyard.cluster.step:
    name: testbed.suite.start
  changed_when: false  # a test is a measurement

- name: Wait for the test, and collect its results
  railyard.cluster.step:
    name: testbed.suite.wait
