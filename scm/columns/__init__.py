"""A column is read as its role asks: binary, number, time, code, label or id. Audits and `SCM.fit` share this."""
