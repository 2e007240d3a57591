"""`warmtray run`: a loopback proxy that keeps a cache warm by sending its latest request again."""
