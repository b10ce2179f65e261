# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  runtime:
    description:
      - The container runtime. V(sudo-docker) and V(sudo-podman) need sudo without a password.
      - V(auto) takes the first that works of V(docker), V(sudo-docker) and V(podman).
    type: str
    choices: [auto, docker, sudo-docker, podman, sudo-podman]
    default: auto
"""
