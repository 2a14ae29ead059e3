"""Plays clouds through both nodes, as processes of their own, and checks what returns."""
