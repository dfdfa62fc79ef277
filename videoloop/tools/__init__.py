"""The four things that the policy can do."""
