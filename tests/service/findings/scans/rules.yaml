rules:
  - id: template-in-query
    languages: [typescript]
    severity: ERROR
    message: A value is pasted into SQL. Pass it as a parameter.
    metadata: {cwe: ["CWE-89: SQL Injection"]}
    pattern: $POOL.query(`...${$VALUE}...`)
  - id: f-string-in-execute
    languages: [python]
    severity: ERROR
    message: A value is pasted into SQL. Pass it as a parameter.
    metadata: {cwe: ["CWE-89: SQL Injection"]}
    pattern: $DATABASE.execute(f"...")
  - id: non-null-environment
    languages: [typescript]
    severity: INFO
    message: A variable that may be unset is asserted to be set.
    pattern-regex: process\.env\.\w+!
