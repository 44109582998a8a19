"""W-Net's squared error on frames from unseen games, at its default budget: python benchmarks/wnet_errors.py ENV..."""

import sys

from sb3_apf import load_encoder
from sb3_apf.encoders.loading import held_out_inputs
from sb3_apf.encoders.task import Task

if __name__ == "__main__":
    print("| game | the mean image | out-u1 | out-u1 + out-u2 |\n|---|---|---|---|")
    for env_id in sys.argv[1:]:
        encoder = load_encoder("wnet", env_id)
        stages = encoder.model.reconstruct(held_out_inputs(encoder, Task.of(env_id)))
        guesses = stages["input"].mean(0), stages["out-u1"], stages["out-u1"] + stages["out-u2"]
        print(f"| {env_id} |", *(f"{((stages['input'] - guess) ** 2).mean():.5f} |" for guess in guesses))
