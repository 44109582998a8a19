# MaskablePPO. The environment needs an action_masks() method.

default:
  n_timesteps: !!float 1e6
