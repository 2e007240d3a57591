"""`warmtray run`: a loopback proxy that keeps a cache warm by sending its latest request again.

`launch` starts the client and the proxy's process, which is `server`. There, `relay` passes all traffic to `upstream`,
and `traffic_router` hands a copy to each session's `session_warmer`. That keeps the latest main request as a `replay`,
and sends it when `warm_trigger` finds that a warm is wanted and the ledger allows it.
"""
