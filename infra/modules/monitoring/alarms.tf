# The alarms. Each is named <function>-<kind>, and docs/runbook.md explains each kind.

locals {
  defaults = {
    namespace  = "erpipe"
    statistic  = "Sum"
    minutes    = 5
    periods    = 1
    breaches   = 1
    comparison = "GreaterThanThreshold"
    threshold  = 0
    missing    = "notBreaching"
  }

  embedded = {
    for name in keys(var.functions) : name => { Environment = var.environment, Function = name }
  }

  function_alarms = [
    for name, function in var.functions : {
      "${name}-errors" = {
        meaning    = "The ${name} function crashed, timed out or ran out of memory."
        namespace  = "AWS/Lambda"
        metric     = "Errors"
        dimensions = { FunctionName = function.function_name }
      }
      "${name}-throttles" = {
        meaning    = "Lambda refused to start ${name}, because the account is at its quota of concurrency."
        namespace  = "AWS/Lambda"
        metric     = "Throttles"
        dimensions = { FunctionName = function.function_name }
      }
      "${name}-loops" = {
        meaning    = "Lambda took a chain of jobs for a loop, and did not start ${name}."
        namespace  = "AWS/Lambda"
        metric     = "RecursiveInvocationsDropped"
        dimensions = { FunctionName = function.function_name }
      }
      "${name}-dead-letters" = {
        meaning    = "The ${name} function gave up on a message."
        namespace  = "AWS/SQS"
        metric     = "ApproximateNumberOfMessagesVisible"
        dimensions = { QueueName = function.dead_letter_queue_name }
        statistic  = "Maximum"
      }
      "${name}-old-messages" = {
        meaning    = "A message has waited more than ${var.max_message_age_minutes} minutes for ${name}."
        namespace  = "AWS/SQS"
        metric     = "ApproximateAgeOfOldestMessage"
        dimensions = { QueueName = function.queue_name }
        statistic  = "Maximum"
        threshold  = 60 * var.max_message_age_minutes
      }
    }
  ]

  file_alarms = {
    for name in setsubtract(keys(var.functions), ["ionapi"]) : "${name}-failed-files" => {
      meaning    = "A file failed in ${name}; `erpipe status` says why."
      metric     = "FailedFiles"
      dimensions = local.embedded[name]
    }
  }

  # These look back two runs, so that an alarm does not clear between one run and the next.
  schedule_alarms = {
    "ionapi-pull-failures" = {
      meaning    = "A pull from Infor failed."
      metric     = "PullFailures"
      dimensions = local.embedded["ionapi"]
      minutes    = var.pull_minutes
      periods    = 2
    }
    "snowpipe-unreconciled" = {
      meaning    = "Snowflake's rows differ from what landed, and the sweep cannot mend it."
      metric     = "Unreconciled"
      dimensions = local.embedded["snowpipe"]
      minutes    = var.sweep_minutes
      periods    = 2
    }
    "snowpipe-silent-tables" = {
      meaning    = "A table has had no file for longer than its setting allows."
      metric     = "SilentTables"
      dimensions = local.embedded["snowpipe"]
      minutes    = var.sweep_minutes
      periods    = 2
    }
  }

  # A run may take 15 minutes, so a shorter period may be empty though all is well.
  heartbeats = {
    "ionapi-no-pulls" = {
      expected   = var.expects_pulls
      meaning    = "No pull from Infor has run for three of its periods."
      metric     = "Pulls"
      dimensions = local.embedded["ionapi"]
      minutes    = max(var.pull_minutes, 15)
    }
    "snowpipe-no-sweeps" = {
      expected   = var.expects_sweeps
      meaning    = "No sweep has ended for three of its periods."
      metric     = "Sweeps"
      dimensions = local.embedded["snowpipe"]
      minutes    = max(var.sweep_minutes, 15)
    }
  }

  on_absence       = { periods = 3, breaches = 3, comparison = "LessThanThreshold", threshold = 1, missing = "breaching" }
  heartbeat_alarms = { for name, alarm in local.heartbeats : name => merge(alarm, local.on_absence) if alarm.expected }

  alarms = {
    for name, alarm in merge(local.file_alarms, local.schedule_alarms, local.heartbeat_alarms, local.function_alarms...) :
    name => merge(local.defaults, alarm)
  }
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = local.alarms

  alarm_name        = "${var.name}-${each.key}"
  alarm_description = "${each.value.meaning} See docs/runbook.md."
  alarm_actions     = [aws_sns_topic.alarms.arn]

  namespace   = each.value.namespace
  metric_name = each.value.metric
  dimensions  = each.value.dimensions
  statistic   = each.value.statistic

  period              = 60 * each.value.minutes
  evaluation_periods  = each.value.periods
  datapoints_to_alarm = each.value.breaches
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  treat_missing_data  = each.value.missing
}
