"""How risky each changed file is, judged by its name, its content and its use."""
