"""The small programs that stand between the host and a job.

They run in interpreters of their own, as the top-level package `warden`. So they import one another
relatively, and nothing else but the standard library and psutil.
"""
