"""Config, scene sampling, the stages of a shard, and the job that runs them on Ray."""
