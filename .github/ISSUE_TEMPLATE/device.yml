name: A report on a device
description: anycl is wrong, fails, is slow or works well on your GPU
body:
  - type: textarea
    id: doctor
    attributes:
      label: The output of `anycl doctor --full`
      description: It names your devices, your drivers and the variables that steer them.
      render: text
    validations:
      required: true
  - type: textarea
    id: problem
    attributes:
      label: What you ran, and what went wrong, if anything did
  - type: textarea
    id: tuning
    attributes:
      label: The output of `anycl tune --export`
      description: >-
        Optional. Run `anycl tune --type f16,f32 --budget 5m` first. By pasting the results, you let
        anycl ship them as the defaults for GPUs like yours.
      render: json
