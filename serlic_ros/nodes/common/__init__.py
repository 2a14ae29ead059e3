"""What every node needs: its process, its parameters and launch, the middleware's settings,
and subscriptions and publishers that match the QoS of the other end."""
