AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Gandalf, a deploy gate.

Parameters:
  AlertEmail:
    Type: String
    Default: ""
    AllowedPattern: "|[^@\\s]+@[^@\\s]+"
    Description: The address that gets notifications and alarms.
  Provider:
    Type: String
    Default: anthropic
    AllowedValues: [anthropic, bedrock, checks-only]
    Description: Where the model is served. With checks-only, no audit calls one.
  AnthropicKeySecret:
    Type: String
    Default: ""
    AllowedPattern: "|arn:[^:]+:secretsmanager:.+"
    Description: The ARN of the Secrets Manager secret that holds the Anthropic API key. Without it, no review passes.
  AnthropicWorkspaceId:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_-]*"
    Description: The workspace to bill, for a key that spans several.
  MemorySize:
    Type: Number
    Default: 512
    MinValue: 512
    MaxValue: 10240
    Description: Megabytes for the functions that handle changes. Some new accounts allow only 512. More is faster, and takes larger changes.
  RetentionDays:
    Type: Number
    Default: 30
    MinValue: 2
    Description: How long diffs, the repositories' files and the model's answers are kept. Reports stay.

Conditions:
  HasEmail: !Not [!Equals [!Ref AlertEmail, ""]]
  HasKey: !And [!Equals [!Ref Provider, anthropic], !Not [!Equals [!Ref AnthropicKeySecret, ""]]]
  UsesBedrock: !Equals [!Ref Provider, bedrock]
  ChecksOnly: !Equals [!Ref Provider, checks-only]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: app.handler
    Layers: [!Ref GandalfLayer]
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        # Or glibc keeps the freed copies of a large bundle, and a heap for each thread.
        MALLOC_MMAP_THRESHOLD_: "131072"
        MALLOC_ARENA_MAX: "1"
        GANDALF_TABLE: !Ref Table
        GANDALF_BUCKET: !Ref Bucket
        GANDALF_TOPIC: !Ref Notifications
        # Built from its name, since the workflow refers to the functions.
        GANDALF_WORKFLOW: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-lane
        GANDALF_DEPLOY_SECRET: !Ref DeployToken
        GANDALF_ADMIN_SECRET: !Ref AdminToken
        GANDALF_RETENTION_DAYS: !Ref RetentionDays
        GANDALF_MEMORY_MB: !Ref MemorySize
        GANDALF_CHECKS_ONLY: !If [ChecksOnly, "true", "false"]
        # `sam local invoke --env-vars` sets only the variables that are declared.
        GANDALF_AWS_ENDPOINT: ""

Resources:
  # Data. It outlives the stack.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      # No versioning: it would keep the uploads that are deleted because they may hold a secret.
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, Prefix: uploads/, ExpirationInDays: 1}
          - {Status: Enabled, Prefix: unrecorded/, ExpirationInDays: 1}
          - {Status: Enabled, Prefix: bundles/, ExpirationInDays: !Ref RetentionDays}
          - {Status: Enabled, Prefix: snapshots/, ExpirationInDays: !Ref RetentionDays}
          - {Status: Enabled, Prefix: answers/, ExpirationInDays: !Ref RetentionDays}
          - {Status: Enabled, Prefix: assessments/, ExpirationInDays: !Ref RetentionDays}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  DeployToken:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: GANDALF_TOKEN, for deploy hooks.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  AdminToken:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: GANDALF_ADMIN_TOKEN, for the back office.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  Notifications:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: alias/aws/sns
      Subscription: !If [HasEmail, [{Protocol: email, Endpoint: !Ref AlertEmail}], !Ref AWS::NoValue]

  # Code

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      # The functions check each token themselves. With no Auth at all, `sam deploy --guided` aborts by default.
      Auth: {EnableIamAuthorizer: false}
      DefaultRouteSettings: {ThrottlingRateLimit: 50, ThrottlingBurstLimit: 200}

  GandalfLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: x86_64
    Properties:
      LayerName: !Ref AWS::StackName
      ContentUri: layers/gandalf
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  WebhookFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/webhook
      MemorySize: !Ref MemorySize
      Timeout: 29
      Policies:
        - !Ref KeepRecords
        - !Ref StartWorkflow
        - !Ref ServeRequests
      Events:
        Health:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /health}
        Submit:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: /api/cron/code-audit}
        Audits:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/api/cron/code-audit/{proxy+}"}
        Deploys:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/api/deploys/{proxy+}"}

  BackofficeFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/backoffice
      MemorySize: !Ref MemorySize
      Timeout: 29
      Policies:
        - !Ref KeepRecords
        - !Ref StartWorkflow
        - !Ref ServeRequests
        - Statement:
            - Effect: Allow
              Action: s3:GetObject
              Resource: !Sub ${Bucket.Arn}/bundles/*
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject]
              Resource: !Sub ${Bucket.Arn}/proposals/*
            - Effect: Allow
              Action: sns:ListSubscriptionsByTopic
              Resource: !Ref Notifications
      Events:
        Root:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /}
        OpenApi:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /openapi.json}
        Admin:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/api/admin/{proxy+}"}
        Home:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /backoffice}
        Pages:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/backoffice/{proxy+}"}

  LaneFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/lane
      MemorySize: 512
      Timeout: 60
      Policies:
        - !Ref StartWorkflow
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:UpdateItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringEquals: {dynamodb:LeadingKeys: [lanes]}
      Events:
        Sweep:
          Type: ScheduleV2
          Properties:
            # Or SAM gives it the same name in every stack.
            OmitName: true
            ScheduleExpression: rate(1 minute)
            Input: '{"step": "sweep"}'

  AuditFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/audit
      MemorySize: !Ref MemorySize
      Timeout: 900
      Environment:
        Variables:
          GANDALF_SITE: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
          GANDALF_PROVIDER: !If [UsesBedrock, bedrock, anthropic]
          GANDALF_MODEL_SECRET: !If [HasKey, !Ref AnthropicKeySecret, ""]
          ANTHROPIC_WORKSPACE_ID: !Ref AnthropicWorkspaceId
      Policies:
        - !Ref KeepRecords
        - Statement:
            - Effect: Allow
              Action: s3:GetObject
              Resource:
                - !Sub ${Bucket.Arn}/bundles/*
                - !Sub ${Bucket.Arn}/snapshots/*
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject]
              Resource:
                - !Sub ${Bucket.Arn}/answers/*
                - !Sub ${Bucket.Arn}/assessments/*
                - !Sub ${Bucket.Arn}/unrecorded/*
        - !If
          - HasKey
          - Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref AnthropicKeySecret
          - !Ref AWS::NoValue
        - !If
          - UsesBedrock
          - Statement:
              - Effect: Allow
                Action: [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/anthropic.*
                  - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:inference-profile/*.anthropic.*
              # At an account's first call of a model, Bedrock subscribes to it in the caller's name.
              - Effect: Allow
                Action: [aws-marketplace:Subscribe, aws-marketplace:ViewSubscriptions]
                Resource: "*"
                Condition:
                  StringEquals: {aws:CalledViaLast: bedrock.amazonaws.com}
          - !Ref AWS::NoValue

  WatchFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/watch
      MemorySize: 512
      Timeout: 300
      Environment:
        Variables:
          GANDALF_SITE: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Policies:
        - !Ref KeepRecords
      Events:
        Hourly:
          Type: ScheduleV2
          Properties:
            OmitName: true
            ScheduleExpression: rate(1 hour)

  Workflow:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-lane
      Type: STANDARD
      DefinitionUri: statemachine/lane.asl.json
      DefinitionSubstitutions:
        LaneFunction: !GetAtt LaneFunction.Arn
        AuditFunction: !GetAtt AuditFunction.Arn
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource: [!GetAtt LaneFunction.Arn, !GetAtt AuditFunction.Arn]

  # Permissions that several functions share

  KeepRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Keep reports and records, and tell the admins.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
              - dynamodb:BatchWriteItem
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource:
              - !Sub ${Bucket.Arn}/reports/*
              - !Sub ${Bucket.Arn}/settings/*
              - !Sub ${Bucket.Arn}/state/*
          # Without this, S3 answers 403 and not 404 for an object that is not there.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: sns:Publish
            Resource: !Ref Notifications

  ServeRequests:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Check tokens, take in changes and follow their audits.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: [!Ref DeployToken, !Ref AdminToken]
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: !Sub ${Bucket.Arn}/uploads/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub ${Bucket.Arn}/bundles/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource:
              - !Sub ${Bucket.Arn}/snapshots/*
              - !Sub ${Bucket.Arn}/unrecorded/*

  StartWorkflow:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Start a lane's workflow.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: states:StartExecution
            Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-lane

  # Logs and alarms

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: 30

  # Apart from the notifications, since CloudWatch cannot publish to a topic under AWS's own key.
  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasEmail, [{Protocol: email, Endpoint: !Ref AlertEmail}], !Ref AWS::NoValue]

  WaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An audit has waited for over twenty minutes, or the sweep that measures this has stopped.
      Namespace: Gandalf
      MetricName: OldestWaitingSeconds
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  FailedExecutionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A lane's workflow failed. The sweep starts it again; the log has the cause.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref Workflow}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  IncompleteAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Part of a change went unreviewed, so its deploy was stopped. The report has the cause.
      Namespace: Gandalf
      MetricName: IncompleteAudits
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API answered five requests with a 5xx in five minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

Outputs:
  Url:
    Description: GANDALF_URL
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  DeployTokenSecret:
    Description: The secret that holds GANDALF_TOKEN
    Value: !Ref DeployToken
  AdminTokenSecret:
    Description: The secret that holds GANDALF_ADMIN_TOKEN
    Value: !Ref AdminToken
  Table:
    Value: !Ref Table
  Bucket:
    Value: !Ref Bucket
