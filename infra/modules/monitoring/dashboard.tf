# One dashboard: the alarms, a chart for each metric with a line for each function, and recent errors.

data "aws_region" "current" {}

locals {
  # For each source of metrics and each function: the namespace, then dimension names and values.
  sources = {
    embedded     = { for name, _ in var.functions : name => ["erpipe", "Environment", var.environment, "Function", name] }
    lambda       = { for name, function in var.functions : name => ["AWS/Lambda", "FunctionName", function.function_name] }
    queue        = { for name, function in var.functions : name => ["AWS/SQS", "QueueName", function.queue_name] }
    dead_letters = { for name, function in var.functions : name => ["AWS/SQS", "QueueName", function.dead_letter_queue_name] }
  }

  charts = [
    { title = "Files", source = "embedded", metric = "Files", stat = "Sum" },
    { title = "Rows", source = "embedded", metric = "Rows", stat = "Sum" },
    { title = "Bytes", source = "embedded", metric = "Bytes", stat = "Sum" },
    { title = "Longest delay (s)", source = "embedded", metric = "DelaySeconds", stat = "Maximum" },
    { title = "Failed files", source = "embedded", metric = "FailedFiles", stat = "Sum" },
    { title = "Retries", source = "embedded", metric = "Retries", stat = "Sum" },
    { title = "Function errors", source = "lambda", metric = "Errors", stat = "Sum" },
    { title = "Longest invocation (ms)", source = "lambda", metric = "Duration", stat = "Maximum" },
    { title = "Throttled invocations", source = "lambda", metric = "Throttles", stat = "Sum" },
    { title = "Waiting messages", source = "queue", metric = "ApproximateNumberOfMessagesVisible", stat = "Maximum" },
    { title = "Oldest message (s)", source = "queue", metric = "ApproximateAgeOfOldestMessage", stat = "Maximum" },
    { title = "Dead letters", source = "dead_letters", metric = "ApproximateNumberOfMessagesVisible", stat = "Maximum" },
    { title = "Sweeps", source = "embedded", metric = "Sweeps", stat = "Sum", only = "snowpipe" },
    { title = "Resent by the sweep", source = "embedded", metric = "Resent", stat = "Sum", only = "snowpipe" },
    { title = "Unreconciled", source = "embedded", metric = "Unreconciled", stat = "Sum", only = "snowpipe" },
    { title = "Silent tables", source = "embedded", metric = "SilentTables", stat = "Sum", only = "snowpipe" },
    { title = "Pulls", source = "embedded", metric = "Pulls", stat = "Sum", only = "ionapi" },
    { title = "Pulls cut short", source = "embedded", metric = "PullsCutShort", stat = "Sum", only = "ionapi" },
    { title = "Failed pulls", source = "embedded", metric = "PullFailures", stat = "Sum", only = "ionapi" },
  ]

  alarm_widget = {
    type   = "alarm"
    width  = 24
    height = 4
    properties = {
      title  = "Alarms"
      alarms = [for alarm in merge(aws_cloudwatch_metric_alarm.this, aws_cloudwatch_metric_alarm.table) : alarm.arn]
      sortBy = "stateUpdatedTimestamp"
    }
  }

  chart_widgets = [
    for chart in local.charts : {
      type   = "metric"
      width  = 6
      height = 6
      properties = {
        title  = chart.title
        region = data.aws_region.current.region
        stat   = chart.stat
        period = 300
        metrics = [
          for name, source in local.sources[chart.source] :
          flatten([source[0], chart.metric, slice(source, 1, length(source)), { label = name }])
          if try(chart.only, name) == name
        ]
      }
    }
  ]

  log_widget = {
    type   = "log"
    width  = 24
    height = 8
    properties = {
      title  = "Recent warnings and errors"
      region = data.aws_region.current.region
      query = join(" | ", concat(
        [for function in var.functions : "SOURCE '${function.log_group}'"],
        ["fields @timestamp, @message", "filter level in ['WARN', 'ERROR']", "sort @timestamp desc", "limit 50"],
      ))
    }
  }
}

resource "aws_cloudwatch_dashboard" "this" {
  dashboard_name = var.name
  dashboard_body = jsonencode({ widgets = flatten([local.alarm_widget, local.chart_widgets, local.log_widget]) })
}
