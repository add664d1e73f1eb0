# Alarms that name the tenant and the table: CloudWatch notifies for each series of the query.
#
# They follow at most 100 tables at once, so the alarms on each function's totals stay beside them.

locals {
  # Two runs in periods of five minutes, within the three hours that a query can look back.
  two_pulls  = min(ceil(2 * var.pull_minutes / 5), 30)
  two_sweeps = min(ceil(2 * var.sweep_minutes / 5), 30)

  table_alarms = {
    failed-files = {
      meaning = "A file of this table failed; `erpipe status` says why."
      metric  = "FailedFiles"
    }
    # The waits double, so a lasting fault shows at about 0, 15 and 30 minutes.
    retries = {
      meaning  = "Messages of this table have kept failing for half an hour."
      metric   = "Retries"
      minutes  = 15
      periods  = 4
      breaches = 3
    }
    pull-failures = {
      meaning = "A pull of this table from Infor failed."
      metric  = "PullFailures"
      periods = local.two_pulls
    }
    unreconciled = {
      meaning = "This table's rows in Snowflake differ from what landed, and the sweep cannot mend it."
      metric  = "Unreconciled"
      periods = local.two_sweeps
    }
    silent = {
      meaning = "This table has had no file for longer than its setting allows."
      metric  = "SilentTables"
      periods = local.two_sweeps
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "table" {
  for_each = { for kind, alarm in local.table_alarms : kind => merge(local.defaults, alarm) if var.table_alarms }

  alarm_name        = "${var.name}-table-${each.key}"
  alarm_description = "${each.value.meaning} See docs/runbook.md."
  alarm_actions     = [aws_sns_topic.alarms.arn]

  metric_query {
    id          = "tables"
    period      = 60 * each.value.minutes
    return_data = true

    # Function and Table are reserved words, and an alarm on several series needs ORDER BY.
    expression = join(" ", [
      "SELECT SUM(\"${each.value.metric}\")",
      "FROM SCHEMA(\"${each.value.namespace}\", \"Environment\", \"Function\", \"Tenant\", \"Table\")",
      "WHERE \"Environment\" = '${var.environment}'",
      "GROUP BY \"Tenant\", \"Table\"",
      "ORDER BY SUM() DESC",
    ])
  }

  evaluation_periods  = each.value.periods
  datapoints_to_alarm = each.value.breaches
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  treat_missing_data  = each.value.missing
}
