-- It looks at the run's own day, so that one bad day fails no other.
select *
from {{ ref("revenue") }}
where day = {{ dbt.string_literal(dbt.escape_single_quotes(env_var("PARTWISE_KEY"))) }} and amount < 0
