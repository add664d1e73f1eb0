# A role that lets ION write to one tenant's folder of the landing bucket, and nowhere else.

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "AWS"
      identifiers = [var.principal_arn]
    }

    condition {
      test     = "StringEquals"
      variable = "sts:ExternalId"
      values   = [var.external_id]
    }
  }
}

resource "aws_iam_role" "this" {
  name               = var.name
  description        = "Lets Infor ION write to ${var.folder}"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

data "aws_iam_policy_document" "write" {
  # ION may write a key twice. The bucket keeps both versions, and each is a file of its own.
  statement {
    sid       = "Write"
    actions   = ["s3:PutObject", "s3:AbortMultipartUpload"]
    resources = ["${var.landing_arn}/${var.folder}*"]
  }

  statement {
    sid       = "List"
    actions   = ["s3:ListBucket"]
    resources = [var.landing_arn]

    condition {
      test     = "StringLike"
      variable = "s3:prefix"
      values   = ["${var.folder}*"]
    }
  }

  statement {
    sid       = "Locate"
    actions   = ["s3:GetBucketLocation"]
    resources = [var.landing_arn]
  }

  # A multipart upload needs Decrypt too.
  dynamic "statement" {
    for_each = compact([var.kms_key_arn])

    content {
      sid       = "Encrypt"
      actions   = ["kms:Decrypt", "kms:GenerateDataKey"]
      resources = [statement.value]
    }
  }
}

resource "aws_iam_role_policy" "write" {
  name   = "write-landing"
  role   = aws_iam_role.this.name
  policy = data.aws_iam_policy_document.write.json
}
