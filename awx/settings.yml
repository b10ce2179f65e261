---
# The names of what you have made in AWX. Override them with -e.
awx_organization: Default
awx_project: Railyard
awx_inventory: Railyard
awx_credentials: []  # a machine credential, and one of the type "Railyard secrets" if you need it
awx_execution_environment: ""  # empty for AWX's own

awx_forks: 32
awx_status_minutes: 10
awx_status_heals: false
