from rundelta.model.parquet.engine import handle, open_engine, quoted

__all__ = ["handle", "open_engine", "quoted"]
