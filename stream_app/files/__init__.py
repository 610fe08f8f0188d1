"""Users' files, turned into the JSON records that a topic would hold.

1. ``sources`` opens a file and tells its format.
2. ``delimited``, ``parquet``, ``graphs`` and ``headerless`` give a ``grid`` of text, and
   ``json_values`` gives JSON values. ``tables`` stops here, for commands that read no events.
3. ``events`` names the columns by the ``schema``, and has ``table_events`` (with ``cells`` and
   ``dates``) or ``json_events`` make ``rows`` of them.
4. ``timeline`` keeps the rows of all files in a ``spool`` and delivers them in time order, with
   ``line_order`` and ``stamps`` for those that have no time.
"""
