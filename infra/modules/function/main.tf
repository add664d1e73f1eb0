# One Lambda function, fed by its queue.

resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_retention_days
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  role             = aws_iam_role.this.arn
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  architectures    = [var.architecture]
  filename         = var.zip
  source_code_hash = filebase64sha256(var.zip)
  memory_size      = var.memory_mb
  timeout          = var.timeout_seconds

  ephemeral_storage {
    size = var.tmp_mb
  }

  environment {
    variables = merge(var.environment_variables, { ERPIPE_QUEUE = aws_sqs_queue.inbox.url })
  }

  # The function writes JSON itself; Text passes each line on untouched.
  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.this.name
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  function_name    = aws_lambda_function.this.arn
  event_source_arn = aws_sqs_queue.inbox.arn

  # A message that kills the function takes no other with it.
  batch_size = 1

  # Without this, Lambda deletes the messages that the function reports as failed.
  function_response_types = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = var.max_concurrency
  }

  depends_on = [aws_iam_role_policy.queue, aws_iam_role_policy.logs, aws_iam_role_policy.data]
}
