"""Following a request's values through the project's code.

It works backwards from an expression, and only where it is asked to. A function is summed up once, by what its
parameters reach, so time is linear in the code. A call that is neither in sight nor in a table ends a flow.
"""
