{% set day = dbt.string_literal(dbt.escape_single_quotes(env_var("PARTWISE_KEY"))) %}
{# The whole day is replaced, so that a correction which removes a product's orders removes its row. #}
{{ config(
    materialized="incremental",
    incremental_strategy="append",
    pre_hook="{% if is_incremental() %}delete from {{ this }} where day = " ~ day ~ "{% endif %}",
) }}

select day, product, sum(amount) as amount
from read_csv('orders/*.csv', columns = {'day': 'date', 'product': 'text', 'amount': 'decimal(12, 2)'}, header = true)
where day = {{ day }}
group by day, product
