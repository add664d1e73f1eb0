# The function's queue and its dead letters.

data "aws_caller_identity" "current" {}

locals {
  longest_retention_seconds = 14 * 24 * 60 * 60
}

resource "aws_sqs_queue" "inbox" {
  name                      = var.name
  message_retention_seconds = local.longest_retention_seconds
  sqs_managed_sse_enabled   = true

  # AWS's advice: it leaves Lambda time to retry a throttled batch. Only a crash waits this long,
  # since the function sets the delay of a failure that it reports.
  visibility_timeout_seconds = 6 * var.timeout_seconds
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead"
  message_retention_seconds = local.longest_retention_seconds
  sqs_managed_sse_enabled   = true
}

resource "aws_sqs_queue_redrive_policy" "inbox" {
  queue_url = aws_sqs_queue.inbox.url

  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    maxReceiveCount     = 10
  })
}

data "aws_iam_policy_document" "senders" {
  dynamic "statement" {
    for_each = var.senders

    content {
      sid       = "Sender${statement.key}"
      actions   = ["sqs:SendMessage"]
      resources = [aws_sqs_queue.inbox.arn]

      principals {
        type        = "Service"
        identifiers = [statement.value.service]
      }

      condition {
        test     = "ArnLike"
        variable = "aws:SourceArn"
        values   = [statement.value.arn]
      }

      # A bucket's ARN names no account.
      dynamic "condition" {
        for_each = statement.value.service == "s3.amazonaws.com" ? ["aws:SourceAccount"] : []

        content {
          test     = "StringEquals"
          variable = condition.value
          values   = [data.aws_caller_identity.current.account_id]
        }
      }
    }
  }
}

resource "aws_sqs_queue_policy" "inbox" {
  queue_url = aws_sqs_queue.inbox.url
  policy    = data.aws_iam_policy_document.senders.json
}
