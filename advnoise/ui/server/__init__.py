"""The server's shared parts: the job queue, the file storage and the request limits."""
