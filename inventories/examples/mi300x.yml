---
# Two MI300X servers on a routed RoCE fabric, where each of eight ports has a /31 to its leaf switch.
railyard:
  hosts:
    mi1:
    mi2:
  vars:
    railyard_model: meta-llama/Llama-3.1-405B-Instruct
    railyard_engine: vllm
    railyard_image: rocm/vllm:latest
    railyard_fabric_subnets: [10.64.0.0/16]
    railyard_env:
      NCCL_IB_TC: "104"  # the traffic class that these switches keep lossless
