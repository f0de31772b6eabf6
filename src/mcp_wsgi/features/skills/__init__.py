"""Agent Skills (SEP-2640): folders of instructions, served as resources with a list of digests."""
