"""Sends the model calls of a user's own application through the gateway.

A call gets here in one of two ways. In this process, `hook` takes it from the app's httpx client.
A command is given base URLs that lead to the loopback `server`. Both hand it to the run's `relay`,
which finds its attempt. `attempt` makes the call, and the app reads the reply from a `pipe`.
"""
