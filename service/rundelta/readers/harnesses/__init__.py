"""One module for each harness. Each turns that harness's records into tidy items."""
