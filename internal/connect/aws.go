package connect

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/segmentio/kafka-go/sasl"
)

// newIAM logs in to Amazon MSK, which takes a signed request as an OAUTHBEARER token.
// The credentials and the region are found as the AWS command line finds them.
func newIAM(ctx context.Context) (sasl.Mechanism, error) {
	ctx = context.WithoutCancel(ctx) // tokens are needed while the process drains
	// An instance's role is used only on request, so that a pod that lacks its own role does not act as its node.
	instanceRole := imds.ClientDisabled
	if os.Getenv("AWS_EC2_METADATA_DISABLED") == "false" {
		instanceRole = imds.ClientEnabled
	}
	aws, err := config.LoadDefaultConfig(ctx, config.WithEC2IMDSClientEnableState(instanceRole))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS configuration: %w", err)
	}
	if aws.Region == "" {
		return nil, settingf("--sasl %s needs the cluster's region in AWS_REGION", iamMechanism)
	}
	login := bearer{token: func() (string, error) {
		limited, cancel := context.WithTimeout(ctx, 4*time.Second)
		defer cancel()
		token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(limited, aws.Region, aws.Credentials)
		if err != nil {
			return "", fmt.Errorf("no AWS credentials: %w; give keys, a profile or a pod's role, "+
				"or set AWS_EC2_METADATA_DISABLED=false to use the instance's role", err)
		}
		return token, nil
	}}
	_, err = login.token()
	return login, err
}
