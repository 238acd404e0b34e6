"""Other ways to run a program, which the tests take as the truth."""
