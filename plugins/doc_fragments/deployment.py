"""Documentation of the options in module_utils/_core/module.py."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  deployment:
    description: The deployment that owns what this module creates, and whose teardown removes it.
    type: str
    default: default
  state_dir:
    description: The node's directory for the ledgers and jobs of all deployments.
    type: path
    default: ~/.local/state/railyard
  lease_holder:
    description:
      - The run that is changing the deployment.
      - If set, the call renews that run's lease, and fails while another run holds the lease.
    type: str
"""
