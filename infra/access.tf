# What each function, and a person who runs `erpipe`, may do with the buckets and the secrets.
# Nobody here can change or delete a landed file, or remove a version from either bucket.

locals {
  # `get`, `put` and `delete` are key patterns in the lake.
  function_access = {
    ionapi = {
      landing = ["list", "create"]
      get     = ["config/*", "state/*"]
      put     = ["config/*/catalog/*", "state/*"]
      delete  = []
      secrets = ["ionapi"]
    }
    convert = {
      landing = ["list", "get"]
      get     = ["config/*", "jobs/convert/*", "state/*"]
      put     = ["jobs/*", "state/*", "work/*"]
      delete  = ["jobs/convert/*", "work/*"]
      secrets = []
    }
    translate = {
      landing = []
      get     = ["jobs/translate/*", "state/*", "work/*"]
      put     = ["jobs/snowpipe/*", "state/*", "work/*"]
      delete  = ["jobs/translate/*", "work/*"]
      secrets = []
    }
    partition = {
      landing = []
      get     = ["jobs/partition/*", "state/*", "work/*"]
      put     = ["jobs/snowpipe/*", "state/*", "work/*"]
      delete  = ["jobs/partition/*", "work/*"]
      secrets = []
    }
    snowpipe = {
      landing = ["list"]
      get     = ["config/*", "jobs/*", "ready/*", "staged/*", "state/*", "work/*"]
      put     = ["exports/*", "jobs/convert/*", "jobs/snowpipe/*", "ready/*", "staged/*", "state/*"]
      delete  = ["exports/*", "jobs/*", "ready/*", "staged/*", "work/*"]
      secrets = ["snowflake"]
    }
  }

  # The command runs every function's steps, fetches exports and drops old generations.
  operator_extras = {
    landing = []
    get     = ["exports/*"]
    put     = []
    delete  = ["state/*"]
    secrets = []
  }

  access = merge(local.function_access, {
    operator = {
      for kind, extras in local.operator_extras :
      kind => distinct(concat(extras, [for access in local.function_access : access[kind]]...))
    }
  })

  list_actions = ["s3:ListBucket", "s3:ListBucketVersions"]
  get_actions  = ["s3:GetObject", "s3:GetObjectVersion"]
  secrets_arn  = "arn:${local.partition}:secretsmanager:${var.region}:${local.account_id}:secret:${local.secret_prefix}"

  landing_objects  = "${local.landing.arn}/${local.landing.prefix}*"
  landing_key_arns = compact([local.landing.kms_key_arn])

  grants = {
    for holder, access in local.access : holder => {
      ReadLanding = {
        actions   = local.get_actions
        resources = contains(access.landing, "get") ? [local.landing_objects] : []
      }
      DecryptLanding = {
        actions   = ["kms:Decrypt"]
        resources = contains(access.landing, "get") ? local.landing_key_arns : []
      }
      EncryptLanding = {
        actions   = ["kms:GenerateDataKey"]
        resources = contains(access.landing, "create") ? local.landing_key_arns : []
      }
      # On the whole bucket, or S3 answers 403 instead of 404 for a missing key.
      ListLake = {
        actions   = local.list_actions
        resources = [module.lake.arn]
      }
      ReadLake = {
        actions   = local.get_actions
        resources = formatlist("${module.lake.arn}/%s", access.get)
      }
      WriteLake = {
        actions   = ["s3:PutObject", "s3:AbortMultipartUpload"]
        resources = formatlist("${module.lake.arn}/%s", access.put)
      }
      DeleteFromLake = {
        actions   = ["s3:DeleteObject"]
        resources = formatlist("${module.lake.arn}/%s", access.delete)
      }
      # Secrets Manager ends an ARN with six random characters.
      ReadSecrets = {
        actions   = ["secretsmanager:GetSecretValue"]
        resources = formatlist("${local.secrets_arn}/*/%s-??????", access.secrets)
      }
    }
  }
}

data "aws_iam_policy_document" "data" {
  for_each = local.access

  dynamic "statement" {
    for_each = { for sid, grant in local.grants[each.key] : sid => grant if length(grant.resources) > 0 }

    content {
      sid       = statement.key
      actions   = statement.value.actions
      resources = statement.value.resources
    }
  }

  dynamic "statement" {
    for_each = contains(each.value.landing, "list") ? ["ListLanding"] : []

    content {
      sid       = statement.value
      actions   = local.list_actions
      resources = [local.landing.arn]

      # The pattern also matches the prefix alone, with which erpipe lists the tenants.
      dynamic "condition" {
        for_each = compact([local.landing.prefix])

        content {
          test     = "StringLike"
          variable = "s3:prefix"
          values   = ["${condition.value}*"]
        }
      }
    }
  }

  dynamic "statement" {
    for_each = contains(each.value.landing, "create") ? ["CreateInLanding"] : []

    content {
      sid       = statement.value
      actions   = ["s3:PutObject"]
      resources = [local.landing_objects]

      # Only with If-None-Match, which cannot overwrite.
      condition {
        test     = "Null"
        variable = "s3:if-none-match"
        values   = ["false"]
      }
    }
  }
}

data "aws_iam_policy_document" "operator" {
  source_policy_documents = [data.aws_iam_policy_document.data["operator"].json]

  statement {
    sid       = "TakeDeadLetters"
    resources = [for function in module.function : function.dead_letter_queue.arn]

    actions = [
      "sqs:DeleteMessage",
      "sqs:GetQueueAttributes",
      "sqs:ReceiveMessage",
    ]
  }

  statement {
    sid       = "Resend"
    actions   = ["sqs:GetQueueAttributes", "sqs:SendMessage"]
    resources = [for function in module.function : function.queue.arn]
  }

  statement {
    sid       = "Invoke"
    actions   = ["lambda:InvokeFunction"]
    resources = [for function in module.function : function.arn]
  }

  statement {
    sid       = "ReadLogs"
    actions   = ["logs:DescribeLogStreams", "logs:FilterLogEvents", "logs:GetLogEvents"]
    resources = [for function in module.function : "${function.log_group_arn}:*"]
  }
}

resource "aws_iam_policy" "operator" {
  name        = "${local.name}-operator"
  description = "For people who run the erpipe command against ${var.environment}"
  policy      = data.aws_iam_policy_document.operator.json
}
