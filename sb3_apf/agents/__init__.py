"""Policies, the replay buffer, our DQN and the table of algorithms."""
