"""Reading and writing tables: CSV, workbooks and ARFF."""
