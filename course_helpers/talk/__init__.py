"""Layer 2: talking to the outside, which is servers, models, hosts and the files of a workspace."""
