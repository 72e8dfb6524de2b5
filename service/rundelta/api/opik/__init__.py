"""Routes in the shapes that Opik uses."""
