"""Networks, sparse coding and the tensor tools that both repairs share."""
