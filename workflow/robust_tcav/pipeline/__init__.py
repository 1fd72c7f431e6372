"""What the rules need: which jobs a study asks for (plan.py), and how a run takes them up (run.py)."""
