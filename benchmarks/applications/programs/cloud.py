"""A cloud SDK signs a request, offline: boto3."""

import boto3

client = boto3.client(
    "s3", region_name="eu-west-1", aws_access_key_id="example", aws_secret_access_key="example"
)
url = client.generate_presigned_url("get_object", {"Bucket": "reports", "Key": "today.csv"})
print(url.partition("?")[0])
