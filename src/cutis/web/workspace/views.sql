-- Made afresh at each start, so they are no part of the format.

-- Each case with its last score, and the last revision of each kind of record.
CREATE TEMP VIEW latest AS
SELECT
    cases.*, scores.id AS score_id, verdict, urgency, margin,
    (SELECT content FROM records WHERE case_id = cases.id AND kind = 'details'
     ORDER BY revision DESC LIMIT 1) AS details,
    (SELECT content FROM records WHERE case_id = cases.id AND kind = 'decision'
     ORDER BY revision DESC LIMIT 1) AS decision,
    (SELECT content FROM records WHERE case_id = cases.id AND kind = 'histology'
     ORDER BY revision DESC LIMIT 1) AS histology,
    (SELECT content FROM records WHERE case_id = cases.id AND kind = 'terms'
     ORDER BY revision DESC LIMIT 1) AS terms
FROM cases
LEFT JOIN scores ON scores.id = (SELECT max(id) FROM scores WHERE case_id = cases.id);

-- A person's word comes before a model's, and a referral stands while it is scored again.
CREATE TEMP VIEW worklist AS
SELECT *, CASE
    WHEN json_extract(terms, '$.confirmed') THEN 'reviewed'
    WHEN json_extract(histology, '$.diagnosis') <> '' THEN 'verified'
    WHEN json_extract(decision, '$.action') = 'biopsy' THEN 'biopsy'
    WHEN json_extract(decision, '$.action') <> '' THEN 'decided'
    ELSE coalesce(verdict, state)
END AS status
FROM latest;
