"""Default settings in the RL Zoo's format, presets and study files. Installed as `sb3_apf_zoo_configs`."""
